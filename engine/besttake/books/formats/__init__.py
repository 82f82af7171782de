"""A reader for each kind of book. All give a draft: the same blocks, whatever the markup."""
