"""The renderer's loops for a GPU. The formulas are the CPU's.

A *pass* draws some tiles of each of many frames, with one upload, one launch of each kernel, and one wait at its end.

| Kernel | A thread for each | Work |
|---|---|---|
| ``pose_hinged``, ``pose_bodies`` | Body | Its pose, from the numbers that the host sent |
| ``find_seen``, ``order_seen`` | Cluster, shadow and lamp | Lists those in sight, nearest first |
| ``project`` | Visible face | Its plane, edges, bounds, moving shadows and spotlights, once for all views |
| ``fill_bins`` | Face and view | Notes the tiles that a large face or a decal touches |
| ``reserve_lists`` | View tile | Finds room for its faces, and lists the lamps whose halos reach into it |
| ``gather_entries``, ``order_bins`` | List entry | Lists those faces by tile, nearest first |
| ``draw_large`` | Pixel | Tests its tile's faces against eight samples, which it keeps in registers |
| ``draw_small`` | Face and view | Small faces claim their samples by an atomic maximum |
| ``shade_pixels`` | Pixel | Shades each face and decal that it shows, once, and adds the halos |
| ``reduce_motion`` | Part of a tile | Finds the largest image motion in any view |

``tables`` defines the terms *rank*, *slot*, *view tile* and *key*, which all of them use.
``shade_pixels`` and ``draw_large`` run about two thirds of all instructions.
"""
