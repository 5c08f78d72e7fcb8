from bddabs.cli import main

raise SystemExit(main())
