"""From a portrait to a feature vector: SFCM histograms, then a backbone's feature map."""
