"""From labelled files to feature vectors, with the views that training adds."""
