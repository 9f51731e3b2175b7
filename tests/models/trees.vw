0 |a old oak |b clay
1 |a an elm |b loam
2 |a ripe fig |b sand
0 |a young oak |b clay
