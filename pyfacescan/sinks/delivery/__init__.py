"""Sending events to other programs: a webhook, and MQTT with Home Assistant's discovery."""
