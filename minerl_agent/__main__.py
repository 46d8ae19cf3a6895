from minerl_agent.cli import main

main()
