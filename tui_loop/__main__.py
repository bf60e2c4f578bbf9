from tui_loop.cli.main import main

raise SystemExit(main())
