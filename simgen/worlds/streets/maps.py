"""The built-in maps. Each is seeded by its name alone, so it is the same town in every data set."""

from simgen.worlds.interface import MapInfo

MAPS = (
    MapInfo("downtown", "train", "Towers and shops on a grid of busy streets"),
    MapInfo("old-town", "train", "Narrow, crooked streets of gabled houses"),
    MapInfo("suburb", "train", "Detached houses and gardens on winding roads"),
    MapInfo("industrial", "train", "Warehouses, tanks and fenced yards"),
    MapInfo("highway", "train", "A dual carriageway with gantries and link roads"),
    MapInfo("rural", "train", "Lanes between fields, hedges and farms"),
    MapInfo("tunnel", "train", "Roads that run through lit tunnels"),
    MapInfo("harbour", "train", "Quays, cranes and stacked containers"),
    MapInfo("village", "train", "Cottages and stone walls around a church"),
    MapInfo("forest", "train", "Bends through dense conifers"),
    MapInfo("boulevard", "train", "Wide avenues of trees and mansion blocks"),
    MapInfo("estate", "train", "Slab blocks of flats among lawns"),
    MapInfo("desert", "train", "Low buildings, palms and billboards on sand"),
    MapInfo("hillside", "train", "Steep streets of terraced villas"),
    MapInfo("campus", "val", "Glass and brick offices in a park"),
    MapInfo("market-town", "val", "Brick terraces and a high street"),
    MapInfo("midtown", "test", "Mid-rise blocks, shops and diagonal avenues"),
    MapInfo("lakeside", "test", "Houses and woods around a lake"),
)
