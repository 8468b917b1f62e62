"""Scripts for developers. Without this file, a package named ``scripts`` elsewhere, such as v2e's, would hide them."""
