"""Judge the alerts, and send each incident once."""
