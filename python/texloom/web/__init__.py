"""What the search and paint pages share: the server, its token and guards, and the style.

It needs the extra ``serve``. Only `server` can be imported without it.
"""
