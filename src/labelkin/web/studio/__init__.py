"""A project as a Label Studio ML backend.

Label Studio holds the annotations, and the project follows it: `routes` take its calls, `client`
makes ours, and `backend` keeps the two in step.
"""
