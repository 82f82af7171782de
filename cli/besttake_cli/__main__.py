from besttake_cli.app import main

main()
