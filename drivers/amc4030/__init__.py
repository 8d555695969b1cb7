"""The AMC4030 motion controller, through its binary serial protocol."""
