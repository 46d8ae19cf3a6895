"""The build script, on a copy of minerl's own Gradle files. Gradle itself never runs."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

JAR = "build/libs/MalmoMod-0.37.0-fat.jar"


@pytest.fixture
def minecraft(tmp_path, stand_in, monkeypatch):
    spec = find_spec("minerl")
    if not spec:
        pytest.skip("needs minerl 0.4.4; run make setup")
    copy = tmp_path / "site packages" / "minerl" / "Malmo" / "Minecraft"
    (copy / "src/main/resources").mkdir(parents=True)
    (copy.parents[1] / "__init__.py").touch()
    for name in ("build.gradle", "launchClient.sh"):
        shutil.copy(Path(spec.origin).parent / "Malmo/Minecraft" / name, copy)
    gradle = f'echo "$GRADLE_USER_HOME $*" >called; mkdir -p build/libs; touch {JAR} cache.lock'
    stand_in("gradlew", gradle, copy)
    stand_in("javac", "echo javac 1.8.0_412 >&2")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    return copy


def build(checkout, minecraft):
    command = [checkout / "utility/build_minecraft.sh", minecraft.parents[1]]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_lost_plugin_is_taken_from_its_publisher(checkout, minecraft):
    before = (minecraft / "build.gradle").read_text()
    for _ in range(2):
        assert build(checkout, minecraft).returncode == 0
    after = (minecraft / "build.gradle").read_text()

    changed = [
        new.strip() for old, new in zip(before.split("\n"), after.split("\n"), strict=True) if old != new
    ]
    assert changed == [
        "maven { url 'https://repo.spongepowered.org/repository/maven-public/' }",
        "classpath('org.spongepowered:mixingradle:0.6-SNAPSHOT'){ // 0.6",
    ]
    assert all(line in after.partition("\nplugins {")[0] for line in changed)
    assert (minecraft / "build.gradle.orig").read_text() == before


def test_it_builds_what_the_launcher_looks_for(checkout, minecraft):
    assert JAR in build(checkout, minecraft).stdout
    launcher = (minecraft / "launchClient.sh").read_text()
    assert JAR in launcher and "GRADLE_USER_HOME=${runDir}/gradle" in launcher
    assert (minecraft / "called").read_text() == f"{minecraft}/run/gradle --no-daemon shadowJar\n"
    assert not (minecraft / "cache.lock").exists()


def test_it_finds_the_installed_minerl(checkout, minecraft, stand_in, monkeypatch):
    # -S hides the real package, whose gradlew is real too.
    stand_in("bare-python", f'exec "{sys.executable}" -S "$@"')
    monkeypatch.setenv("PYTHON", "bare-python")
    monkeypatch.setenv("PYTHONPATH", str(minecraft.parents[2]))
    subprocess.run([checkout / "utility/build_minecraft.sh"], check=True)
    assert (minecraft / JAR).exists()


def test_another_java_is_refused_before_gradle_starts(checkout, minecraft, stand_in):
    stand_in("javac", "echo javac 17.0.15")
    result = build(checkout, minecraft)
    assert result.returncode == 1 and "JDK 8" in result.stderr
    assert not (minecraft / "called").exists()


@pytest.mark.parametrize("gradle", ["exit 1", "exit 0"])
def test_a_build_that_leaves_no_jar_fails(checkout, minecraft, stand_in, gradle):
    stand_in("gradlew", gradle, minecraft)
    result = build(checkout, minecraft)
    assert result.returncode == 1 and "did not build" in result.stderr
