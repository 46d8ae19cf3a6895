# Atari as the people played it: minerl-agent run --config atari.yaml --env ale_py:ALE/Qbert-v5 --set demo_path=FOLDER
extends: pixels
default:
  wrapper:
    env_arguments: {frameskip: 1, repeat_action_probability: 0}
    gymnasium_wrappers:
      AtariPreprocessing: {frame_skip: 4}
  # People tap a key and let go. A clone of all their waiting waits for ever in a place that it does not know.
  anticipation: 4
