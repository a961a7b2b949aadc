"""What else ails a data set, besides wrong labels: copies, strays and classes that overlap."""
