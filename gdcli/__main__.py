from gdcli.cli.main import main

main()
