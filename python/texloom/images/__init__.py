"""From files and arrays to the 8-bit layers and mask that descriptors see."""
