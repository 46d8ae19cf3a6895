from pathlib import Path

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.meanings import describe_settings, settings_page
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.preflight.settling import settings_report


def test_the_manuals_page_is_the_one_that_the_source_gives():
    page = Path(__file__).parents[3] / "docs/reference/settings.md"
    assert page.read_text() == settings_page(), "run `make settings-page`"


def test_every_value_of_a_run_is_shown_with_a_meaning():
    changes = ("beta=0.25", "reward_signals.gail.demo_path=a", "pretraining.demo_path=a")
    flags = Flags("smoke", changes, backend="sim")
    report = settings_report(flags, resume=False)
    rebuilt = {}
    for row in report["settings"]:
        *sections, name = row["key"].split(".")
        place = rebuilt
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = row["value"]
    assert rebuilt == load_settings(flags, "quick").model_dump(mode="json")
    text = describe_settings(report)
    assert "the preset diamond, then the preset quick, then the preset smoke, then --set" in text
    assert "beta: 0.25\n    The weight of the entropy bonus." in text
