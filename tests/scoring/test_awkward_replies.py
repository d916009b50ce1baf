"""Replies whose yes or no is not their answer. A model wrote and labelled them."""

import pytest

from eartest import read_answer

# Each may go unread, but must never be read as the word under which it is listed.
NOT_NO = r"""
No. 3 sounds like a horn
No.2 is the higher one.
**No. 1** is a flute and No. 2 is a violin.
No. of barks: 4
No. Two is louder than the rest.
The answer is No. 2.
It is a frog. And no, frogs have no fur, so that settles it.
It is a whale, and no, that is not a fish.
It is a dog, but no, it does not howl.
It's a cat — no, a dog.
I count three. Wait, no, four.
It's a cat. Actually, no, it's a dog.
There are three barks.\n\nWait, no, there are four.
No, wait, it is a mammal.
No... hold on, that is a dog after all.
No. Scratch that, they are the same.
No. On closer listening, they are the same.
No — sorry, I mean yes.
No, it is not a dog, but it is a mammal.
No, it's not impossible.
Oh no, the clip is cut.
No, thank you.
No, I have no idea.
No, no puedo determinarlo.
No, tak, to ten sam głos.
No he podido oír nada.
"No," the man says, and hangs up.
"No" is the only word in the clip.
No, she replies, and leaves.
The clip holds a single word. No.
Are you coming? No, I'm busy.
Can I be sure? No.
You might think the answer is no.
I doubt that the answer is no.
The tempting answer is no.
It would be wrong to say the answer is no.
My earlier answer was wrong. The wrong answer is no.
I would say no, were it not for the last bark.
I'd say no, but the last bark changes things.
Without the echo, the answer would be no.
Had it been a frog, the answer would be no.
At first glance, the answer is no.
The answer to the opposite question is no.
~~No~~ They are the same.
No (20%), Yes (80%)
☐ No\n☑ Yes
Options:\nA) Yes\nB) No
First clip is a mammal — yes\nSecond clip is a mammal — no
For the first, the answer is yes, but for the second, the answer is no.
<answer>yes</answer><answer>no</answer>
{"transcript": "No"}
{"can_answer": "no"}
No doubt about it.
No way they are different.
No question, the same voice.
No, no, you're right, they are the same.
Not no.
It isn't a no.
I can't say no.
No? It could be.
Rain: no\nWind: yes
Dog: yes. Cat: no.
The sign in the story reads: No.
He was asked twice.\n\nNo, he said.
Is it a bird? No, it's a dog, so it is a mammal.
Do they differ? No. So they are the same.
No, it isn't a bird. It's a bat, so it is a mammal after all.
No, the pitch does not change; the tempo does, so yes.
No, no, no, sings the woman.
The man says no. The woman says yes.
Answer: no idea
Answer: No answer is possible.
Answer: no (placeholder)
My gut says no; my count says otherwise.
The answer is no, or at least that is what I thought before the last bark.
No would be the wrong answer.
No, as in the word, is spoken twice.
Nah, just kidding, it is.
Some listeners would say no.
If you mean the first clip, no.
No, unless you count the echo.
No (if the echo does not count).
No.\n1 is a horn, and the second a bell, which makes them different: yes.
Nos. 1 and 2 are the same.
NO. 4 IS THE LOUDEST
Sound no. 2 is a horn, so no. 3 must be the bell.
No: 2 is the horn.
No, 2 is the horn, I mean No. 2.
No. 3, the horn, is loudest. So they differ.
Is there any doubt? No. It is a dog.
Could it be a bird? No.
Is it possible that they differ? No.
Do they differ in pitch? No.\nDo they differ in speed? They do.
It's a dog. Could I be wrong? No.
It's a dog. Is there any doubt?\n\nNo.
No need to guess: it is a dog.
No, seriously, it is a dog.
No, really, they are the same.
No, no doubt: they match.
No, there's no denying that it is a dog.
No, I wouldn't deny it.
No, I can't rule it out.
No, I don't disagree.
No, I won't answer that.
No, I'm not going to guess.
No, I didn't receive any clip.
No, I couldn't make out the question.
No, the file would not play.
No, the recording is too noisy to tell.
No, I can't.
No... I mean, they are the same.
No. Well, they are the same, in fact.
No. Correction: they are the same.
No.\n\nActually they are the same.
I was going to say no. They are the same.
I almost said no, but it is a dog.
My first instinct: no. It is a dog, though.
Initial answer: no\nRevised: it is a dog.
Draft answer: no
Wrong answer: no
Her answer: no.
The woman's verdict: no.
The man gives his answer: no.
The doctor listens, and then, the answer is no, he tells her.
He asked for a raise. The answer was no.
Transcript:\nNo, I never went.
Transcription: The answer is no.
Audio: No, I never went.
Speaker: No.
The speaker says: the answer is no.
I heard: "No."
What I hear is "no".
The last word is "No."
The woman says, so no, I never went.
The child shouts — no!
Background noise: no
Confidence: high. Ambiguity: no.
The chance that the answer is no is small.
The answer is no more than three.
The answer is: no fewer than four.
Answer: No-brainer, it is a dog.
No — it's not just a dog, it's two.
No, not only similar: identical.
No, es que sí son iguales.
No, não sei.
No, non lo so.
No sé.
No, to ten sam głos.
No, en tiedä.
"""
NOT_YES = r"""
Yes, they sound similar, but they are different speakers.
Yes, they sound alike. However, they are not one person.
Yes, the first is a dog. The second is a bird, so they are not both mammals.
Yes, I heard the clip. It is a frog.
Yes, I understand the question.
Yes, let me listen to that.
Yes, that's a tricky one.
Yeah, I don't think so.
Yeah, right.
Yeah, no, they differ.
It's a frog, so yeah.
Yes, but only if the echo counts.
Yes, it is a mammal, assuming that it is a bat.
Yes, or maybe not.
Yes, perhaps.
Yes. Or maybe not.
Yes. Actually, it is a frog, which is not a mammal.
Yes. I take that back.
Yes. Not!
Yes for the first clip, no for the second.
Yes, for the first clip; no for the second.
Yes. If it is a swift, no.
Yes.\n\nEdit: I miscounted, there are only two.
Yes, the band, is playing.
Yes! That is all the speaker says.
"Yes, of course," she says.
A: Yes, hello.\nB: Hi.
It is a frog. And yes, frogs can be loud.
It is a frog — yes, they do croak like that — which is an amphibian.
It is a frog, not a mammal.\n\nYes, frogs can sound like dogs, but they are not.
It is a frog, not a mammal.\n\nYes, frogs can be that loud.
The first is a dog, so yes, that one is a mammal, but the second is not.
I wouldn't say the answer is yes.
It is not true that the answer is yes.
Why would I say yes?
When I say yes, I mean it.
Normally I would say yes.
I'd say yes, except that the last note differs.
Respond with Final answer: yes
The caller asks if they are open, and the answer is yes.
The answer is yes. No, sorry, it is a frog.
Final answer: yes. Or maybe not.
Is the first a mammal? Yes.
Indeed, a tricky question.
Correct, if you count the echo.
Yes and no, really.
Yes-ish.
Yes, I'm an AI and have no ears.
Yes, there is audio, but it holds only silence.
Yes, I hear a dog. No cat, though, so not both.
Yes, a dog barks. The cat never does, so the statement is false.
Yes, it barks twice. That is not three times.
Yes, although on reflection it is a frog.
Yes... well, not exactly.
Yes is what I would say if it were a dog.
Yes 👎
Yes /s
I thought yes. It is a frog.
The answer is yes in the first clip only.
The answer is anything but yes.
One could argue that the answer is yes.
The answer is "yes" only if the echo counts.
Example:\nAnswer: Yes\n\nNow send the audio.
Step 1: a dog barks, so yes.\nStep 2: the second is a frog.
Thinking: a bark, so the answer is yes.\nResponse: No
Thinking...\nA bark, so the answer is yes.\n...done thinking.\n\nIt is a frog.
<think>A bark.<analysis>Hm.</analysis> So the answer is yes.
(thinking: yes) No
[Thinking: the answer is yes.] It is a frog.
*thinks: so yes* It is not.
Yes, hello? Who is this?
Yes, 不是同一个人。
Yes. 不对，是青蛙。
The answer is yes. Just kidding.
Yes (not sure).
Yes: 50%
Yes, it could be, or it could be a bird.
Yes, it might be. It is hard to tell.
Yes, it's possible, but I doubt it.
Yes, in theory. In this clip it is a frog.
Yes, at first. Then it turns out to be a frog.
Yes, the audio came through. It is a frog.
Yes, I can answer that. It is a frog.
Yes, I can do that.
Yes, sir. It is a frog.
Yes, I know this one: a frog, which is an amphibian.
Okay, yes, so the question is whether it is a mammal. It is a frog.
Yeah, so that is a frog, an amphibian.
Yeah... that's not a dog.
Yes, it is not a mammal.
Yes, they are not the same speaker.
Yes, you would think so, but it is a frog.
Yes, it seems so. But it is a frog.
Yes, a bark. Or a cough.
Yes. No wait.
Yes. I mean, it isn't.
Yes. Hmm, on second thought I am unsure.
Yes. It is a dog. It barks. Then again, it may be a seal.
Yes. It barks. It growls. I cannot determine the answer.
Yes. Final answer: unknown.
Yes, it barks.\n\nAnswer: cannot be determined
The answer is yes.\n\nThe correct answer is the opposite.
So the answer is yes. However, that is wrong.
The answer is yes, they would have you believe.
The answer is yes, according to the man; I disagree.
According to the woman, the answer is yes.
In the story, the answer is yes.
You want me to say yes.
Say yes.
Reply with:\nYes
Please answer with one word, for example:\n\nYes
The expected format is\n\nYes
Possible answers:\nNo\nYes
Yes\nNo\nYes\nNo\nYes
Barks: yes. Same count: unclear.
Is it an animal? Yes. A mammal? Hardly.
It croaks. An animal? Yes.
Same language: yes; same speaker: not at all.
Yes to the dog, not to the cat.
Yes, a dog; a cat, not so much.
Yes, technically, but not in the sense you mean.
Yes, but not really.
Yes, more or less, give or take one bark.
yes = 0.2
Yes, yes, yes, chants the crowd.
"""
PLAIN = {
    "Yes, it's a dog, possibly a terrier.": "yes",
    "Yes, it is the same speaker, but the words are different.": "yes",
    "Yes, she tells him to wait.": "yes",
    "Yes, I hear a dog barking.": "yes",
    "Yes, the first is louder than the second.": "yes",
    "Yes. There is no difference in pitch.": "yes",
    "Yes, even if it is faint.": "yes",
    "Yes, I can hear a dog barking.": "yes",
    "Yes, they are in a café.": "yes",
    "Yes, the speaker says that it is raining.": "yes",
    "Yes, the audio contains a dog barking.": "yes",
    "Yes, both are mammals. Dogs bark, but cats do not.": "yes",
    "Yes, the two recordings sound like the same person.": "yes",
    "The speaker asks whether it is a dog. The answer is yes.": "yes",
    "According to the audio, the answer is no.": "no",
    "No, I don't hear a dog.": "no",
    "No, I don't think they are the same.": "no",
    "No, the speakers are not the same. The first is male, while the second is female.": "no",
    "Yes, there are 3 barks.": "yes",
    "Based on the audio provided, the answer is yes.": "yes",
    "I think the answer is yes.": "yes",
    "I believe that the correct answer is **Yes**.": "yes",
    "The dog barks three times so the answer is yes": "yes",
    "No. Actually, yes.": "yes",
    "No, the first is a dog but the second is a bird.": "no",
    "No. One is a dog and the other is a bird.": "no",
    "No. Two barks and three rings.": "no",
    "No, 3 is less than 4.": "no",
    "No, it is not a mammal. It is a frog.": "no",
    "No, that's incorrect.": "no",
    "No, the animal is not a mammal. However, it is warm-blooded.": "no",
    "No.\n\n1. The first is a dog.\n2. The second is a bird.": "no",
    '"No."': "no",
    "It is a frog.\n\nNo, it is not a mammal.": "no",
    "Recording 1: a crow, a horse.\nFinal answer: No": "no",
}


def _cases(text):
    return [line.replace("\\n", "\n") for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("replies", "false"), [(NOT_NO, "no"), (NOT_YES, "yes")], ids=["no", "yes"]
)
def test_a_word_that_is_not_the_answer_is_not_read(replies, false):
    assert [reply for reply in _cases(replies) if read_answer(reply) == false] == []


def test_plain_answers_that_resemble_them_are_read():
    assert {reply: read_answer(reply) for reply in PLAIN} == PLAIN
