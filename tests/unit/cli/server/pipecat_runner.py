"""Speaks through pipecat's own OpenAI service, in its environment: URL, voice, text, and the file for the samples."""

import asyncio
import sys
from pathlib import Path

from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.tests.utils import run_test

url, voice, text, output = sys.argv[1:]
service = OpenAITTSService(base_url=url, api_key="unused", settings=OpenAITTSService.Settings(voice=voice))
down, up = asyncio.run(run_test(service, frames_to_send=[TTSSpeakFrame(text)], start_timeout=60))
if errors := [frame for frame in (*down, *up) if isinstance(frame, ErrorFrame)]:
    sys.exit(str(errors))
frames = [frame for frame in down if isinstance(frame, TTSAudioRawFrame)]
Path(output).write_bytes(b"".join(frame.audio for frame in frames))
print(*{frame.sample_rate for frame in frames})
