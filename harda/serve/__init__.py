"""`harda serve`: a stream for each wearer, fed over HTTP or MQTT, with a live page.

message -> source (`plain`, `sensor_logger`), put in order -> the wearer's stream -> `batches` -> answer
"""
