"""Mends what only the whole text can settle: misplaced brackets, a repeated tail, a LaTeX box.

The grammar decides as the text arrives, and sees only a little way ahead. These modules look at all
of the text and at the schema, and propose edits. The edited text then goes through the same grammar
as any other.
"""
