from ace.cli.main import main

main()
