"""The evaluator's entry point. EVALUATION_STAGE says what it does."""

from minerl_agent.aicrowd.phases import main

if __name__ == "__main__":
    main()
