"""Sending changes and alerts to a spider's destinations. Each kind is a `Sink`, with a line in `KINDS`."""
