from labelkin.data.sources import Split as Split
