"""What the files of a release hold. It needs no Django, so that a release is verified anywhere."""
