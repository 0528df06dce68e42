"""Bytes to pictures: single images, and footage from files and cameras."""
