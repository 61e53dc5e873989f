"""Second readings of a text whose JSON the grammar could not read, or could only guess at.

The grammar decides as the text arrives, and sees only a little way ahead. Once the text is whole,
these modules look at all of it and at the schema, and propose edits. They build no value: the
edited text goes through the same scanner and grammar as any other.
"""
