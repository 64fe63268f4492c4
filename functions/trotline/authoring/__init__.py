"""What a spider is written with. Pure: no I/O and no storage."""
