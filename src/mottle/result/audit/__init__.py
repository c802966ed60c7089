"""Phase fractions from points that the user classifies: point counting, stratified by the phase map."""
