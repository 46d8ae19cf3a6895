"""The presets and the examples that `--help` shows."""

# The configuration package lists these names too, but it loads numpy, which would make --help slow.
PRESETS = {
    "smoke": "Goes through every stage in a minute or two, and learns next to nothing.",
    "quick": "The diamond recipe, cut down to minutes on two cores.",
    "diamond": "The competition entry.",
    "treechop": "Gathers logs.",
    "navigate": "Follows the compass to the diamond block.",
    "gymnasium": "Plain PPO, for a Gymnasium id.",
    "pixels": "Clones demo_path, then improves it, on a Gymnasium env with a camera.",
}
EXAMPLES = {
    "run": "minerl-agent run --config quick --backend sim",
    "train": "minerl-agent train --config diamond --set cloning.max_steps=30000",
    "fine-tune": "minerl-agent fine-tune rehearsal --backend sim --train-dir tuned",
    "settings": "minerl-agent settings --config quick --backend sim",
    "test": "minerl-agent test --episodes 20 --video",
    "report": "minerl-agent report --output report.html",
    "export": "minerl-agent export --output model.onnx",
    "doctor": "minerl-agent doctor --submission",
    "serve": "minerl-agent serve --port 9000",
    "demos": "minerl-agent demos data",
    "download": "minerl-agent download --env MineRLObtainIronPickaxe-v0",
    "record": "minerl-agent record --episodes 20 --data-root streams",
    "sweep": "minerl-agent sweep --config smoke --grid learning_rate=1e-4,3e-4",
    "compare": "minerl-agent compare sweeps",
    "play": "minerl-agent play --env MineRLTreechop-v0",
    "watch": "minerl-agent watch --player teacher",
}


def program_epilog() -> str:
    presets = [f"{name:<10} {purpose}" for name, purpose in PRESETS.items()]
    return _section("Presets, for --config:", presets) + "\n\n" + _section("Examples:", [*EXAMPLES.values()])


def command_epilog(name: str) -> str:
    return _section("Example:", [EXAMPLES[name]])


def _section(title: str, lines: list[str]) -> str:
    # Click does not rewrap a paragraph that begins with \b.
    return "\n".join(["\b", title, *(f"  {line}" for line in lines)])
