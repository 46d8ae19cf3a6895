#!/usr/bin/env bash
# Usage: utility/build_minecraft.sh [MINERL_FOLDER]
# Builds Minecraft inside minerl 0.4.4: the installed one, unless a folder is named.
# It needs JDK 8 and the internet.
source "$(dirname "$0")/common.sh"

if [[ ${1:-} == -* ]]; then
    usage
    exit
fi
locate='import importlib.util as u; print(u.find_spec("minerl").submodule_search_locations[0])'
minerl=${1:-$("$PYTHON" -c "$locate" 2>/dev/null)} ||
    fail "$PYTHON has no minerl. Create environment.yml's environment and activate it."
cd "$minerl/Malmo/Minecraft" 2>/dev/null || fail "$minerl is not minerl 0.4.4: it has no Malmo/Minecraft."

# Gradle prefers JAVA_HOME to the PATH.
javac=${JAVA_HOME:+$JAVA_HOME/bin/}javac
[[ $("$javac" -version 2>&1) == *"javac 1.8."* ]] ||
    fail "Minecraft builds only with JDK 8, and $javac is not that." \
        "Activate environment.yml's environment, or set JAVA_HOME."

# JitPack no longer serves the MixinGradle 0.6 commit that minerl names. Take 0.6 from its publisher,
# whose repository takes the place of JCenter, which has closed.
plugin=org.spongepowered:mixingradle:0.6-SNAPSHOT
if ! grep -qF "$plugin" build.gradle; then
    sed -i.orig \
        -e "s|com.github.SpongePowered:MixinGradle:dcfaf61|$plugin|" \
        -e "s|jcenter()|maven { url 'https://repo.spongepowered.org/repository/maven-public/' }|" \
        build.gradle
fi
echo malmomod.version=0.37.0 >src/main/resources/version.properties

# The game reads its libraries and mappings from run/gradle when it starts.
jar=build/libs/MalmoMod-0.37.0-fat.jar
if ! GRADLE_USER_HOME=$PWD/run/gradle ./gradlew --no-daemon shadowJar || [[ ! -f $jar ]]; then
    fail "Gradle did not build $PWD/$jar. See \"Install the game\" in docs/recipes/competition.md."
fi
# minerl copies this folder for every instance, perhaps as another user.
find . -name '*.lock' -type f -delete
chmod -R a+rX .
echo "Built $PWD/$jar."
