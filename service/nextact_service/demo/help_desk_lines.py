"""What the help desk's customers and its bot can say."""

PROBLEMS = {
    "delivery": ("lost", "damaged"),
    "billing": ("charged twice", "wrong plan"),
    "account": ("locked out", "old email"),
}

OPENINGS = {
    "delivery": (
        "Something went wrong with my delivery.",
        "I'm writing about a parcel I ordered.",
        "There's a problem with the package you sent.",
        "I'm not happy with how my shipment turned out.",
        "It's about the box that was due this week.",
    ),
    "billing": (
        "Something looks off on my bill.",
        "I have a complaint about a payment.",
        "My bank statement doesn't look right.",
        "You've taken more money than I expected.",
        "I'm writing about last month's invoice.",
    ),
    "account": (
        "I'm having trouble with my account.",
        "Your website isn't working for me.",
        "Something is wrong with my profile.",
        "I can't use the app the way I used to.",
        "It's about my online access.",
    ),
}

DETAILS = {
    "lost": (
        "It never turned up at all.",
        "Tracking says delivered, but there is nothing here.",
        "I've waited two weeks and it still hasn't come.",
        "The courier has no idea where it is.",
    ),
    "damaged": (
        "It turned up in pieces.",
        "It was delivered, but the box was crushed.",
        "The screen was cracked when I unwrapped it.",
        "The courier left it in the rain and it's ruined.",
    ),
    "charged twice": (
        "The same amount went out two times.",
        "I see two identical charges on one day.",
        "You billed me again for something I had already paid.",
        "There's a duplicate line on the statement.",
    ),
    "wrong plan": (
        "The amount is for premium, and I only wanted basic.",
        "I see a charge for a tier I never picked.",
        "You billed me at the higher rate.",
        "The statement lists an upgrade I didn't ask for.",
    ),
    "locked out": (
        "It says too many attempts and won't let me in.",
        "My password is refused every time.",
        "I get a message that sign-in is blocked.",
        "I can't get past the login page.",
    ),
    "old email": (
        "It sends the code to an inbox I no longer have.",
        "My messages go to my previous employer.",
        "The address on file is one I closed last year.",
        "I never get your emails since I changed provider.",
    ),
}

GREETINGS = ("", "", "Hi. ", "Hello, ", "Good morning. ", "Hey there. ")
ASIDES = ("", "", "", " Please hurry.", " I'm at work right now.", " Thanks.", " Honestly.")

ANSWERS = {
    "identified": (
        "Sure, it's {number}.",
        "My customer number is {number}.",
        "Let me look... {number}.",
        "{number}, I think.",
    ),
    "repeated": (
        "I already told you that.",
        "You've asked me that before.",
        "Didn't we just cover this?",
    ),
    "puzzled": (
        "I don't see what that has to do with it.",
        "That's not what this is about.",
        "Sorry, what?",
    ),
    "soothed": (
        "That's kind of you.",
        "Okay, I appreciate that.",
        "Thank you, that's nice.",
        "Alright.",
    ),
    "failed": (
        "That didn't help.",
        "No, nothing has changed.",
        "It's still not sorted.",
        "That's no use to me.",
    ),
    "solved": (
        "Yes, I can see that went through.",
        "Okay, that's exactly what I needed.",
        "Great, that sorts it.",
        "Alright, that worked.",
    ),
}

REPLIES = {
    "ask delivery": (
        "What happened when the parcel was due?",
        "What is the state of the shipment?",
        "Describe what the courier did, please.",
    ),
    "ask billing": (
        "What exactly does the statement show?",
        "Which charge looks wrong to you?",
        "Read me the lines on the invoice, please.",
    ),
    "ask account": (
        "What happens when you try to sign in?",
        "Which message does the site show you?",
        "Describe what goes wrong in the app, please.",
    ),
    "identify": (
        "What is your customer number?",
        "I need your reference number first.",
        "Confirm the number on your account, please.",
    ),
    "fix lost": (
        "I've opened a trace and sent the order again.",
        "A new parcel will go out by tracked post.",
        "I've reported it missing and reshipped it.",
    ),
    "fix damaged": (
        "I've booked a pickup and an exchange.",
        "A return label is on its way, and we'll swap the item.",
        "We'll collect the broken one and replace it.",
    ),
    "fix charged twice": (
        "I've reversed the second payment.",
        "The extra charge is going back to your card.",
        "I've cancelled one of the two transactions.",
    ),
    "fix wrong plan": (
        "I've moved you to the cheaper plan.",
        "Your subscription is back on the standard rate.",
        "I've downgraded you and credited the difference.",
    ),
    "fix locked out": (
        "I've lifted the block on your login.",
        "Your account is unlocked, with a temporary password.",
        "I've reset your sign-in attempts.",
    ),
    "fix old email": (
        "I've updated your contact address.",
        "Your account now uses your current email.",
        "I've changed where we send your codes.",
    ),
    "apologise": (
        "I'm so sorry, that must be really frustrating.",
        "I completely understand, and I apologise for the trouble.",
        "You deserve better, and I'm truly sorry.",
        "Thank you for your patience, it means a lot to us.",
    ),
    "voucher": (
        "Please have a voucher for your next order, with our compliments!",
        "I'd love to give you a gift code for the inconvenience.",
        "Here's 10% off your next purchase, on us!",
    ),
    "close": (
        "That's everything from me. Goodbye!",
        "I'll close this ticket now. Have a good day.",
        "Thanks for getting in touch. Bye for now.",
    ),
}
