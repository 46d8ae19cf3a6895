# Create it with READTHEDOCS=1 set, or installing minerl starts a Gradle build that fails:
#   READTHEDOCS=1 micromamba create -f environment.yml
# Then utility/build_minecraft.sh builds the game. apt.txt lists the system packages.
name: minerl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - openjdk=8
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[minerl,aicrowd]
