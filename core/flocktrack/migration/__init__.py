"""What earlier releases stored, in the form of this one."""
