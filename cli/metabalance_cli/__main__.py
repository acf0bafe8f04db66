from metabalance_cli.main import main

main()
