"""The three pages in real browsers: at both widths, by pointer and by keyboard."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from minerl_agent.cli import main
from mlagents_wrapper.tasks import BUTTONS, ITEMS
from tests.helpers.streams import ALL_REWARDS, idle_episode, write_stream
from tests.minerl_agent.experiments.test_compare import make_run

RELEASED = Path(__file__).parents[2] / "released/ca90706/train"
SLY_NAME = "v3_<img src=x onerror=alert(1)>" + "_long" * 12
WIDTHS = [1200, 390]
LEFT, UP, RIGHT, DOWN, END, TAB, ENTER = "\ue012\ue013\ue014\ue015\ue010\ue004\ue007"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with chdir(folder):
        make_train_folder()
        make_streams()
        for seed in range(3):
            make_run(f"s/low{seed}", (100 + seed, 110 + seed), seed=seed, learning_rate=0.003, num_epoch=1)
            make_run(f"s/high{seed}", (220 + seed, 230 + seed), seed=seed, learning_rate=0.0001)
        for arguments in (["report"], ["compare", "s"], ["demos", "data", "--report"]):
            with pytest.raises(SystemExit, match="0"):
                main(arguments)
    return {
        "report": folder / "train/report.html",
        "comparison": folder / "s/comparison.html",
        "demos": folder / "demos.html",
    }


def make_train_folder():
    """A released run, with a test that has ten dead ends and milestones close together."""
    path = Path(shutil.copytree(RELEASED, "train"), "test/result.json")
    result = json.loads(path.read_text())
    episode = result["episodes"][0] | {"score": 1}
    episode["milestones"] = {"log": 0, "planks": 150, "stick": 160, "crafting_table": 170}
    result["episodes"] = [episode] + [
        episode | {"seed": seed, "score": 0, "milestones": {"log": 9}} for seed in range(1, 12)
    ]
    result["dead_ends"] = [
        {"reason": f"had {count} logs and no crafting table", "episodes": 1} for count in range(10)
    ]
    path.write_text(json.dumps(result))


def make_streams():
    won = idle_episode(200, ALL_REWARDS)
    won.actions.buttons[:50, BUTTONS.index("attack")] = True
    won.actions.camera[8] = 0, 100
    won.inventory[40:80, ITEMS.index("log")] = 1
    won.inventory[80:, ITEMS.index("planks")] = 4
    write_stream(Path("data"), SLY_NAME, won)
    write_stream(Path("data"), "v3_lost", idle_episode(300))
    write_stream(Path("data"), "v3_broken", frames=())


def box(element):
    return element.parent.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)


def texts(page, selector):
    return [" ".join(each.text.split()) for each in page.find_elements("css selector", selector)]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["report", "comparison", "demos"])
def test_no_page_scrolls_sideways_or_lacks_a_picture(pages, show, name, width):
    page = show(pages[name], width)
    page.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.execute_script("return innerWidth") == width
    assert (
        page.execute_script("const all = document.documentElement; return all.scrollWidth - all.clientWidth")
        == 0
    )
    assert all(page.execute_script("return [...document.images].map(image => image.naturalWidth)"))


def test_the_report_names_the_worst_step_and_counts_every_dead_end(pages, show):
    page = show(pages["report"])
    assert texts(page, ".worst > th") == ["planks"]
    assert "the one to planks, which loses 11 of the 12" in texts(page, ".worst-step")[0]
    assert texts(page, ".dead-ends tr")[-1] == 'others, listed under "Every episode" 2 of 12'


def test_the_keyboard_moves_the_video_both_ways_and_brightens_it(pages, show):
    page = show(pages["report"])
    player = page.find_element("css selector", ".player")
    ticks = json.loads(player.get_attribute("data-replay"))["frame_ticks"]
    slider = player.find_element("css selector", ".position")
    for keys, frame in ((RIGHT * 3, 3), (LEFT, 2), (DOWN, 1), (UP, 2)):
        slider.send_keys(keys)
        assert texts(page, ".tick")[0] == f"{frame * ticks:,}"
    slider.send_keys(TAB)
    page.switch_to.active_element.send_keys(ENTER)
    assert texts(page, ".tick")[0] == "0"
    player.find_element("css selector", ".brightness").send_keys(END)
    assert player.find_element("tag name", "video").value_of_css_property("filter") == "brightness(6)"


@pytest.mark.parametrize("width", WIDTHS)
def test_marks_stand_apart_and_a_tapped_milestone_is_seen(pages, show, width):
    page = show(pages["report"], width)
    player = page.find_element("css selector", ".player")
    marks = [box(mark) for mark in player.find_elements("css selector", ".timeline button")]
    assert len(marks) == 4
    for index, one in enumerate(marks):
        for other in marks[:index]:
            assert abs(one["x"] - other["x"]) >= one["width"] or abs(one["y"] - other["y"]) >= one["height"]
    last = player.find_elements("css selector", ".milestones button")[-1]
    page.execute_script("arguments[0].scrollIntoView()", last)
    last.click()
    video = box(player.find_element("tag name", "video"))
    assert video["top"] > -1 and max(video["bottom"], box(last)["bottom"]) < 701


@pytest.mark.parametrize("width", WIDTHS)
def test_the_comparison_gives_a_verdict_with_whole_numbers_and_intervals(pages, show, width):
    page = show(pages["comparison"], width)
    assert "It is better than #2" in texts(page, "#verdict")[0]
    for cell in page.find_elements("css selector", ".ranking td"):
        assert box(cell)["right"] <= width
    values = page.find_elements("css selector", ".setting .setting")
    assert "0.003" in [value.text for value in values]
    assert all(box(value)["height"] < 30 for value in values)


def test_the_page_on_demonstrations_counts_what_the_streams_hold(pages, show):
    page = show(pages["demos"])
    assert texts(page, ".outcomes")[0].startswith("Streams found: 3.")
    assert "Ticks in all 500 200" in texts(page, ".lengths tr")
    assert "attack 10.0% 25.0%" in texts(page, ".keys tr")
    assert "Decisions clipped 0.8% 2.0%" in texts(page, ".turns tr")
    assert "craft planks 0 1 0 1" in texts(page, ".item-actions tr")
    assert "planks 1 of 2 100% 0:04 1 of 1 100% 0:04" in texts(page, ".funnel tr")
    assert texts(page, "figcaption")[:3] == ["start 0:00", "log 0:02", "planks 0:04"]
    assert texts(page, "p.name b")[0] == SLY_NAME
