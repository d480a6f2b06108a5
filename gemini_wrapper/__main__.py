from gemini_wrapper.cli.main import main

main()
