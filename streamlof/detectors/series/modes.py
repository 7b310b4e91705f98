"""What becomes of a row once it has been scored."""

PEEK = 0  # nothing
FOLLOW = 1  # it is the recent past of the next row
LEARN = 2  # it is that, and a part of what is usual
