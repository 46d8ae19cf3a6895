"""YAML text as plain values, within limits on how much it may expand to."""

from collections.abc import Callable
from typing import Any, ClassVar

import yaml

from mlagents_wrapper.support.base_settings import brief, listed
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.plain_arguments import Unquoted

MAX_VALUES = 20_000
MAX_DEPTH = 20
_CHARACTERS_IN_A_VALUE = 100


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the settings to type: YAML 1.1 would read 012000 as octal and 1:30 as 90.

    A key with no value gets empty text, so that it can be told from an explicit `null`.
    """

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in rules if tag.endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
        if first
    }

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self.repeats: list[str] = []
        self._sizes: dict[yaml.Node, int] = {}
        self._values = 0
        self._depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Counts an alias as all that it stands for, since ten lines of them can stand for billions."""
        event = self.peek_event()
        before = self._values
        if self._depth > MAX_DEPTH:
            raise _fault(f"it nests over {MAX_DEPTH} levels deep, which no config does", event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._values += self._sizes.get(node, MAX_VALUES)  # no size yet: the alias is inside itself
        else:
            self._values += 1 + len(getattr(event, "value", "")) // _CHARACTERS_IN_A_VALUE
            self._sizes[node] = self._values - before
        if self._values > MAX_VALUES:
            raise _fault(f"with its aliases written out, it holds over {MAX_VALUES:,} values", event)
        return node

    def construct_scalar(self, node: Any) -> str:
        text = super().construct_scalar(node)
        return Unquoted(text) if isinstance(node, yaml.ScalarNode) and node.style is None else text

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    self.repeats.append(f"{key.value} (line {key.start_mark.line + 1})")
                seen.add(key.value)
        return node


def _fault(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def parse_yaml(text: str | bytes, source: str, warn: Callable[[str], None] = lambda _: None) -> Any:
    try:
        loader = _Loader(text)
        values = loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        if error.problem_mark:
            source += f", line {error.problem_mark.line + 1}"
        message = f"{source}: {brief(error.problem, 160)}."
        if "'\\t'" in message:
            message += " Indent with spaces, not tabs."
        raise UserError(message) from None
    # The last two come of a tag that does not suit its value, such as `!!bool 7`.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        cause = brief(str(error).partition("\n")[0], 160)
        raise UserError(f"{source} is not YAML text in UTF-8 ({cause}).") from None
    if loader.repeats:
        warn(f"{source} repeats {listed(loader.repeats)}. The last value is used.")
    return values


def overlaid(below: Any, above: Any) -> Any:
    """Mappings are merged key by key, at every depth. Anything else is replaced."""
    if not isinstance(below, dict) or not isinstance(above, dict):
        return above
    return below | {key: overlaid(below.get(key), value) for key, value in above.items()}
