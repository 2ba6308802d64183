"""Reports: tables and charts, as one offline page or in the terminal."""
