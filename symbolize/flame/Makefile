# Included by the top Makefile.

$(BUILD)/symbolize/flame/flame_graph.o: symbolize/flame/flame.css symbolize/flame/flame.js
