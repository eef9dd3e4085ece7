"""The audited purge of a patient's identifier: the one exception to "append only".

`texts` and `images` each make a `Plan`, which changes nothing. `running` shows it or carries it out.
"""
