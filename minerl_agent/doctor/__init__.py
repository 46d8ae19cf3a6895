"""The `doctor` command: checks the set-up, and gives the fix for each fault."""

from collections.abc import Mapping
from typing import Any

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.doctor import machine, submission
from minerl_agent.doctor.finding import Status


def examine(flags: Flags, submitting: bool) -> dict[str, Any]:
    """The embedded world needs no game, so lacking one is an error only on backend `minerl`."""
    settings = load_settings(flags, "diamond")
    for_game: Status = "error" if settings.backend == "minerl" else "warning"
    data = machine.check_data(settings)
    findings = [
        machine.check_python(),
        *machine.check_tensorflow(),
        machine.check_minerl(for_game),
        *machine.check_game(for_game),
        data,
        *machine.check_disk(settings, has_human_data=data.status == "ok"),
        submission.check_files("error" if submitting else "warning"),
    ]
    if submitting:
        findings += [submission.check_authors(), submission.check_model(), *submission.check_commit()]
    return {
        "ok": all(finding.status != "error" for finding in findings),
        "checks": [finding._asdict() for finding in findings],
    }


def describe(result: Mapping[str, Any]) -> str:
    lines = []
    for check in result["checks"]:
        lines.append(f"{check['status']:<8} {check['name']:<11} {check['detail']}")
        if check["fix"]:
            lines.append(f"{'':<20} Fix: {check['fix']}")
    return "\n".join(lines)
