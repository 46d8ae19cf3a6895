# Create it with READTHEDOCS=1 set, or installing minerl starts a Gradle build:
#   READTHEDOCS=1 micromamba create -f environment.yml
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
      - --editable .[minerl]
