"""Files that galindex writes for the user: tables, contact sheets, reports and exports."""
