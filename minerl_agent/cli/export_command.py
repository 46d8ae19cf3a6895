"""The `export` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from minerl_agent.cli.output import show_result
from minerl_agent.cli.parser import command
from minerl_agent.configuration.flags import Flags


@command
def export(
    flags: Flags,
    output: Annotated[Path | None, typer.Option(help="The file (model.onnx in the train folder).")] = None,
) -> None:
    """Write the saved model as ONNX, and describe its inputs and outputs."""
    from minerl_agent.configuration.precedence import find_train_dir
    from trainers import Policy
    from trainers.onnx_export import export_onnx

    folder = find_train_dir(flags)
    policy, output = Policy.load(folder, precision="float32"), output or folder / "model.onnx"
    show_result({"file": str(output), **export_onnx(policy, output)}, flags.json, _describe)


def _describe(result: Mapping[str, Any]) -> str:
    lines = [f"Wrote {result['file']}, for {result['env']}."]
    for side in ("inputs", "outputs"):
        lines.append(f"{side.capitalize()}:")
        for name, tensor in result[side].items():
            lines.append(
                f"  {name}: {tensor['dtype']} ({', '.join(map(str, tensor['shape']))}). {tensor['meaning']}"
            )
    return "\n".join(lines)
