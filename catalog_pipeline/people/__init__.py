"""Known values: the personal values of a source, and the search for them in the text that is kept.

The modules are best read in the order of the work:

1. `words` hashes stretches of text. `personal_values` and `records` use it on personal fields, and
   `candidates` on the kept text that `scope` and `kept_column` pick out.
2. `known_values` joins the two. A candidate that is known is a hit, and `hits` says how strong it is.
3. `evidence` weighs all hits of a field into a `FieldSearch`. `templates` learns the `places` where its
   people stand.
4. `known_search` applies those searches to a chunk, and `findings` joins the result with the strays.
"""
