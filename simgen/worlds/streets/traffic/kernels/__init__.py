"""The compiled steps of one tick of traffic: extend the routes, settle the right of way, and move."""
