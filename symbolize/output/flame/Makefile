# Included by the top Makefile.

$(BUILD)/symbolize/output/flame/flame_graph.o: symbolize/output/flame/flame.css symbolize/output/flame/flame.js
