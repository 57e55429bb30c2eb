from oddsmith.cli.main import main

main()
